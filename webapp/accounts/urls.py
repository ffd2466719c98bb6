from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from webapp.accounts import views
from webapp.accounts.forms import SignInForm

app_name = "accounts"
sign_in = LoginView.as_view(template_name="accounts/sign_in.html", authentication_form=SignInForm)

urlpatterns = [
    path("accounts/", views.account, name="index"),
    path("accounts/sign-in/", sign_in, name="sign_in"),
    path("accounts/sign-out/", LogoutView.as_view(), name="sign_out"),
    path("accounts/link/<str:token>/", views.link, name="link"),
    path("accounts/join/<str:secret>/", views.join, name="join"),
    path("accounts/tokens/", views.add_token, name="add_token"),
    path("accounts/tokens/<int:pk>/revoke/", views.revoke_token, name="revoke_token"),
    path("accounts/invitations/", views.invite, name="invite"),
    path("accounts/invitations/<int:pk>/withdraw/", views.withdraw_invitation, name="withdraw"),
]
