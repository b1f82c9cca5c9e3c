from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError, CommandParser

from clustering.actions.accounts import issue_token
from clustering.errors import InputError
from clustering.models import User


class Command(BaseCommand):
    help = "Print a new API token for an account."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("user", help="the account's name")
        parser.add_argument("--create", action="store_true", help="make the account if it is missing")
        parser.add_argument("--name", default="Command line", help="what the account's page calls the token")

    def handle(self, *args: Any, **options: Any) -> None:
        name = options["user"]
        user = User.objects.filter(username=name).first()
        if user is None:
            if not options["create"]:
                raise CommandError(f"There is no account named {name}. Add --create to make it.")
            try:
                User._meta.get_field("username").clean(name, None)
            except ValidationError as error:
                raise CommandError(" ".join(error.messages)) from None
            user = User.objects.create_user(name)
            self.stderr.write(f"Made the account {name}. To let it sign in: trajsite resetlink {name}", str)
        if not user.is_active:
            raise CommandError(f"The account {name} is deactivated, so its tokens would not work.")
        try:
            self.stdout.write(issue_token(user, options["name"]))
        except InputError as error:
            raise CommandError(error) from None
