from urllib.parse import urlencode, urlsplit


def dialog_address(runs, page):
    return "/sharing/dialog/?" + urlencode({"run": [run.pk for run in runs], "page": page}, True)


def share(client, *runs, page="", **fields):
    """The path of a link to these runs, made as the dialog makes it."""
    dialog = client.post(dialog_address(runs, page), fields)
    return urlsplit(dialog.context["address"]).path
