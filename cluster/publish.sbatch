{% extends "base.sbatch" %}
{% block work %}
# Evaluate and publish the models that finished, name those that didn't, and update dvc.lock.
{{ stylezoo }} stage publish-submission
{% endblock %}
