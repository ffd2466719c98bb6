from django.urls import path

from webapp.dsls import views

app_name = "dsls"
urlpatterns = [
    path("dsls/", views.index, name="index"),
    path("dsls/new/", views.edit, name="new"),
    path("dsls/check/", views.check, name="check"),
    path("dsls/export/", views.export, name="export"),
    path("dsls/<int:pk>/", views.edit, name="edit"),
    path("dsls/<int:pk>/delete/", views.delete, name="delete"),
]
