"""An experiment's result: its tables, the report that gathers them, and the verdict on gaze."""
