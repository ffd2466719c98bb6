from django.urls import path

from webapp.checks import views

app_name = "checks"
urlpatterns = [
    path("runs/<int:pk>/checks/", views.index, name="index"),
    path("runs/<int:pk>/checks/start/", views.start, name="start"),
    path("runs/<int:pk>/checks/stop/", views.stop, name="stop"),
    path("runs/<int:pk>/report/", views.report, name="report"),
]
