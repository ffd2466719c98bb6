from django.urls import path

from webapp.exports import downloads, shipping

app_name = "exports"
urlpatterns = [
    path("exports/<int:pk>/program/<slug:export>/", downloads.program, name="program"),
    path("exports/<int:pk>/run/<slug:export>/", downloads.whole_run, name="run"),
    path("exports/<int:pk>/ship/", shipping.page, name="ship"),
    path("exports/<int:pk>/ship/returns/", shipping.returns, name="ship_returns"),
]
