"""Sources of saliency maps, a view's choices, and the comparison of any two maps.

Pages, the JSON API, exports and jobs all read maps through here, so they cannot disagree.
"""
