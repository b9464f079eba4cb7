"""Put recordings on their texts."""
