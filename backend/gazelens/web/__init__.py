"""The web server: its application, sign-in, and the routes that belong to no feature.

This process never imports torch.
"""
