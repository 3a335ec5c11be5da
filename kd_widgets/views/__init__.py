"""The parts of the widget. Each observes the runner, and none knows another."""
