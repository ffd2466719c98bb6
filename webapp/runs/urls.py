from django.urls import path

from webapp.runs import views

app_name = "runs"
urlpatterns = [
    path("runs/<int:pk>/", views.detail, name="detail"),
    path("runs/<int:pk>/stop/", views.stop, name="stop"),
    path("runs/<int:pk>/continue/", views.continue_run, name="continue"),
    path("health/", views.health, name="health"),
]
