from django.urls import URLPattern

app_name = "dsls"
urlpatterns: list[URLPattern] = []
