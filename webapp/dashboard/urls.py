from django.urls import path

from webapp.dashboard import actions, launch, views

app_name = "dashboard"
urlpatterns = [
    path("", views.index, name="index"),
    path("runs/status/", views.status, name="status"),
    path("runs/selection/", actions.act_on_selection, name="selection"),
    path("runs/<int:pk>/rename/", actions.rename, name="rename"),
    path("runs/<int:pk>/clone/", actions.clone, name="clone"),
    path("runs/<int:pk>/delete/", actions.delete, name="delete"),
    path("launch/", launch.launch, name="launch"),
    path("launch/oracle/", launch.check_oracle, name="check_oracle"),
    path("launch/estimate/", launch.estimate, name="estimate"),
]
