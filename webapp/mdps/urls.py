from django.urls import URLPattern

app_name = "mdps"
urlpatterns: list[URLPattern] = []
