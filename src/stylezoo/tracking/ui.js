// Runs ahead of MLflow's own script. Both settings are defaults, which a choice in the UI replaces.
localStorage["mlflow.workflowType_v1"] ??= '"machine_learning"';
localStorage["mlflow.assistant.fab.autoOpenedOnFirstLoad_v1"] ??= "true"; // it takes a quarter of the page
if (!location.hash) history.replaceState(null, "", document.currentScript.dataset.runs);
