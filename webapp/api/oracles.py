from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import File, Form, Router, Status, UploadedFile
from ninja.pagination import paginate

from webapp.accounts import access
from webapp.api.schemas import OracleOptions, OracleOut, Pages
from webapp.oracles.library import import_upload
from webapp.oracles.models import Oracle

router = Router(tags=["Oracles"])


@router.get("", response=list[OracleOut], url_name="oracles")
@paginate(Pages)
def list_oracles(request: HttpRequest) -> QuerySet[Oracle]:
    return access.mine(request, Oracle).defer("data")


@router.post("", response={201: OracleOut}, url_name="oracles")
def upload_an_agent(
    request: HttpRequest, files: File[list[UploadedFile]], options: Form[OracleOptions]
) -> Status[Oracle]:
    """A Stable-Baselines3 zip or an ONNX file, with its statistics or weights if it has them."""
    oracle = import_upload(
        access.user_of(request),
        files,
        options.env,
        options.env_kwargs,
        options.name,
        options.output_reading,
        options.raw_observations,
        onnx_output=options.onnx_output,
    )
    return Status(201, oracle)
