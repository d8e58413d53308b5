"""`edge resend`: publishes the outbox's copies again, over a connection of its own."""

from collections import Counter
from contextlib import closing
from itertools import chain

from edge.config import Config
from edge.core.errors import EdgeError, InputError
from edge.links.mqtt.client import Connection
from edge.links.mqtt.delivery import marked
from edge.links.outbox.copies import copies


def resend(config: Config, stream: str | None, numbers: range, pictures: bool) -> list[int]:
    """Returns the seq of each event that the broker has taken."""
    if not (mqtt := config.mqtt):
        raise InputError("the configuration has no [mqtt] section, so there is no broker to send to")
    messages = copies(config.state_dir, stream, numbers, pictures)
    if not (first := next(messages, None)) or first.is_picture:
        messages.close()
        where = f" in a stream {stream}" if stream else ""
        raise EdgeError(f"the outbox has none of those events{where}; it keeps delivered ones for outbox.keep_days")
    sent: list[int] = []
    refusals: Counter[str] = Counter()

    def take_answers() -> None:
        connection.exchange()
        refusals.update(refusal for _, refusal in connection.answers if refusal)
        sent.extend(message.seq for message, refusal in connection.answers if not (refusal or message.is_picture))
        connection.answers.clear()

    try:
        with closing(messages), closing(Connection(mqtt, config.unit)) as connection:
            connection.open()
            for message in chain([first], messages):
                while not connection.has_room or (message.is_picture and connection.in_flight):
                    take_answers()
                connection.send(marked(message, is_repeat=True))
            while connection.in_flight or connection.answers:
                take_answers()
            connection.say_goodbye()
    except OSError as error:
        raise EdgeError(f"MQTT broker {mqtt.host}:{mqtt.port}, after {len(sent)} events: {error}") from None
    if refusals:
        raise EdgeError(f"the broker took {len(sent)} events, and refused {refusals.total()}: {', '.join(refusals)}")
    return sent
