"""Sends a day's invoices, to a broker whose address is in a settings file."""

import json
from pathlib import Path

from confluent_kafka import Producer

producer = Producer(json.loads(Path("settings.json").read_text()))
for customer in range(100):
    producer.produce("invoices", key=f"customer-{customer}", value="due")
producer.flush()
