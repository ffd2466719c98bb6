from django.urls import path

from webapp.mdps import views

app_name = "mdps"
urlpatterns = [
    path("mdps/", views.index, name="index"),
    path("mdps/runs/<int:pk>/status/", views.status, name="status"),
    path("mdps/runs/<int:pk>/solution.csv", views.solution, name="solution"),
    path("mdps/runs/<int:pk>/compare/", views.compare, name="compare"),
]
