"""The JSON that eyekit saves."""
