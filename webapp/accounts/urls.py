from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from webapp.accounts import views
from webapp.accounts.forms import SignInForm

app_name = "accounts"
sign_in = LoginView.as_view(template_name="accounts/sign_in.html", authentication_form=SignInForm)

urlpatterns = [
    path("", views.account, name="account"),
    path("sign-in/", sign_in, name="sign_in"),
    path("sign-out/", LogoutView.as_view(), name="sign_out"),
    path("link/<str:token>/", views.link, name="link"),
    path("join/<str:secret>/", views.join, name="join"),
    path("tokens/", views.add_token, name="add_token"),
    path("tokens/<int:pk>/revoke/", views.revoke_token, name="revoke_token"),
    path("invitations/", views.invite, name="invite"),
    path("invitations/<int:pk>/withdraw/", views.withdraw_invitation, name="withdraw_invitation"),
]
