"""Put parses, labels and maps on their texts."""
