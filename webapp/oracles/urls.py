from django.urls import path

from webapp.oracles import adding, run_views, views

app_name = "oracles"
urlpatterns = [
    path("oracles/", views.index, name="index"),
    path("oracles/built-in/", views.builtin, name="builtin"),
    path("oracles/upload/", adding.upload, name="upload"),
    path("oracles/suggest/", adding.check_upload, name="suggest"),
    path("oracles/write/", adding.write, name="write"),
    path("oracles/variables/", adding.variables, name="variables"),
    path("oracles/train/", adding.train, name="train"),
    path("oracles/project/", adding.project, name="project"),
    path("oracles/<int:pk>/", views.detail, name="detail"),
    path("oracles/<int:pk>/map", views.action_map, name="map"),
    path("oracles/<int:pk>/download/", views.download, name="download"),
    path("oracles/<int:pk>/change/", views.change, name="change"),
    path("oracles/<int:pk>/delete/", views.delete, name="delete"),
    path("runs/<int:pk>/curve/", run_views.curve, name="curve"),
    path("runs/<int:pk>/adopt/", run_views.adopt, name="adopt"),
    path("mdps/runs/<int:pk>/extract/", run_views.adopt, name="adopt_solution"),
]
