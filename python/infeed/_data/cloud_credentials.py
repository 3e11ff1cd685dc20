"""Prints credentials from a cloud's own library, given the argument `aws` or `google`.

The native code runs this for the sources that it does not know itself. As a child process it holds
no GIL, can be given a time limit, and keeps those libraries out of the training process.
"""

import datetime
import importlib.util
import json
import sys


def _from_botocore() -> dict[str, str]:
    import botocore.session

    found = botocore.session.get_session().get_credentials()
    if found is None:
        return {}
    keys = found.get_frozen_credentials()
    # botocore does not tell when they expire, but it renews those with under ten minutes left.
    expires = hasattr(found, "refresh_needed")
    end = datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(minutes=10)
    return {
        "AccessKeyId": keys.access_key,
        "SecretAccessKey": keys.secret_key,
        "SessionToken": keys.token or "",
        "Expiration": end.isoformat() if expires else "",
    }


def _from_google_auth() -> dict[str, str]:
    import google.auth
    import google.auth.transport.requests

    found, _ = google.auth.default(["https://www.googleapis.com/auth/devstorage.read_write"])
    found.refresh(google.auth.transport.requests.Request())
    now = datetime.datetime.now(datetime.timezone.utc).replace(tzinfo=None)  # As its times are.
    seconds = (found.expiry - now).total_seconds() if found.expiry else 600
    return {"access_token": found.token, "expires_in": str(seconds)}


def main(cloud: str) -> dict[str, str]:
    """Gives nothing if the library is not installed."""
    package, ask = {
        "aws": ("botocore", _from_botocore),
        "google": ("google.auth", _from_google_auth),
    }[cloud]
    try:
        return ask() if importlib.util.find_spec(package) else {}
    except ModuleNotFoundError:
        return {}
    except Exception as error:  # Its message may repeat a secret.
        return {"error": type(error).__name__}


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1])))
