from django.urls import path

from webapp.inspector import editing, picking, views

app_name = "inspector"
urlpatterns = [
    path("runs/<int:pk>/data/<slug:question>", views.answer, name="answer"),
    path("runs/<int:pk>/edits/read/", editing.read, name="read"),
    path("runs/<int:pk>/edits/save/", editing.save, name="save"),
    path("runs/<int:pk>/edits/forget/", editing.forget, name="forget"),
    path("runs/<int:pk>/edits/search/", editing.search, name="search"),
    path("compare/", views.compare, name="compare"),
    path("compare/choices/", picking.choices, name="choices"),
    path("compare/data/<slug:question>", views.compare_answer, name="compare_answer"),
]
