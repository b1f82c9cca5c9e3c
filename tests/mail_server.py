"""An SMTP server on loopback, for the live site to send to."""

from contextlib import contextmanager
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller

from tests.waiting import free_port, wait_for


class MailServer:
    def __init__(self):
        self.port, self.envelopes = free_port(), []
        # The next mail to each of these addresses is refused, which takes it off the list.
        self.to_refuse = set()

    async def handle_DATA(self, _server, _session, envelope):  # noqa: N802
        if refused := self.to_refuse.intersection(envelope.rcpt_tos):
            self.to_refuse -= refused
            return "451 Try again later"
        self.envelopes.append(envelope)
        return "250 OK"

    def text_for(self, address):
        """Waits for the first mail to that address."""
        envelope = wait_for(lambda: next((each for each in self.envelopes if address in each.rcpt_tos), None))
        return message_from_bytes(envelope.content, policy=policy.default).get_content()

    @contextmanager
    def running(self):
        controller = Controller(self, "127.0.0.1", self.port, ready_timeout=60)
        controller.start()
        try:
            yield self
        finally:
            controller.stop()
