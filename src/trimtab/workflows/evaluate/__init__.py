"""From a project to a verdict: `workflow.evaluate` reads as the stages."""
