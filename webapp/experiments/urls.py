from django.urls import path

from webapp.experiments import views

app_name = "experiments"
urlpatterns = [
    path("paper/", views.index, name="index"),
    path("paper/runs/<int:pk>/news/", views.news, name="news"),
]
