from django.urls import path

from webapp.environments import views

app_name = "environments"
urlpatterns = [path("environments/", views.index, name="index")]
