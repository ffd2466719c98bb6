from django.urls import path

from webapp.sharing import links, offline, transfers

app_name = "sharing"
urlpatterns = [
    path("shared/<slug:token>/", links.open_link, name="open"),
    path("sharing/", links.index, name="links"),
    path("sharing/dialog/", links.dialog, name="dialog"),
    path("sharing/<int:pk>/revoke/", links.revoke, name="revoke"),
    path("sharing/comparison.html", offline.comparison_file, name="offline_comparison"),
    path("runs/<int:pk>/offline.html", offline.run_file, name="offline"),
    path("runs/<int:pk>/file/", transfers.export, name="export"),
    path("runs/import/", transfers.import_page, name="import"),
    path("runs/<int:pk>/copy-program/", transfers.copy_program, name="copy_program"),
    path("runs/<int:pk>/copy-dsl/", transfers.copy_dsl, name="copy_dsl"),
]
