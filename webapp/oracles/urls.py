from django.urls import URLPattern

app_name = "oracles"
urlpatterns: list[URLPattern] = []
