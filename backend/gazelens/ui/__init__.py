"""What pages, routes and commands are built from: rendering, figures, heatmaps and downloads."""
