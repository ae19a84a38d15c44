{% extends "base.sbatch" %}
{% block work %}
# Shard the stale datasets, and make each model's plan.
{{ stylezoo }} stage prepare-submission
{% endblock %}
