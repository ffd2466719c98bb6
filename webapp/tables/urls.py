from django.urls import path

from webapp.tables import run_views, views

app_name = "tables"
urlpatterns = [
    path("tables/", views.index, name="index"),
    path("tables/<int:pk>/", views.detail, name="detail"),
    path("tables/<int:pk>/delete/", views.delete, name="delete"),
    path("fits/<int:pk>/news/", run_views.news, name="news"),
    path("fits/<int:pk>/program/", run_views.inspect, name="inspect"),
    path("fits/<int:pk>/predictions.csv", run_views.predictions, name="predictions"),
]
