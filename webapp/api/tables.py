from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import File, Form, Router, Status, UploadedFile
from ninja.pagination import paginate

from webapp.accounts import access
from webapp.api.schemas import Pages, TableOut
from webapp.api.wishes import FileReading
from webapp.tables.models import StoredTable
from webapp.tables.uploads import keep_table

router = Router(tags=["Tables"])
WITHOUT_DATA = StoredTable.objects.defer("data")


@router.get("", response=list[TableOut], url_name="tables")
@paginate(Pages)
def list_tables(request: HttpRequest) -> QuerySet[StoredTable]:
    return access.mine(request, WITHOUT_DATA)


@router.post("", response={201: TableOut}, url_name="tables")
def upload_a_table(
    request: HttpRequest, file: File[UploadedFile], reading: Form[FileReading]
) -> Status[StoredTable]:
    """A CSV file or a workbook. The answer says how each column was read, and what was skipped."""
    user = access.user_of(request)
    return Status(201, keep_table(user, file, str(file.name), reading.decimal, reading.sheet))


@router.delete("/{int:id}", response={204: None}, url_name="table")
def delete_a_table(request: HttpRequest, id: int) -> Status[None]:
    """Its fits are kept."""
    access.owned(request, WITHOUT_DATA, id).delete()
    return Status(204, None)
