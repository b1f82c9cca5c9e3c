from django.urls import path

from clustering.views.review import corrections, dataset_page, events, geography, maps, panels, sketches

urlpatterns = [
    path("datasets/<uuid:dataset_id>", dataset_page.page, name="dataset"),
    path("datasets/<uuid:dataset_id>/routes", maps.dataset_routes, name="dataset-routes"),
    path("datasets/<uuid:dataset_id>/geography", geography.page, name="geography"),
    path("datasets/<uuid:dataset_id>/display", geography.set_display, name="set-display"),
    path("datasets/<uuid:dataset_id>/areas", geography.add_area, name="add-area"),
    path("areas/<uuid:area_id>/delete", geography.delete_area, name="delete-area"),
    path("places/<uuid:place_id>/rename", geography.rename_place, name="rename-place"),
    path("events/<uuid:event_id>/judge", events.judge, name="judge-event"),
    path("runs/<uuid:run_id>/routes", maps.run_routes, name="run-routes"),
    path("runs/<uuid:run_id>/panel", panels.panel, name="panel"),
    path("runs/<uuid:run_id>/highlight", maps.highlight, name="highlight"),
    path("runs/<uuid:run_id>/plot", maps.plot, name="plot"),
    path("runs/<uuid:run_id>/gallery", sketches.gallery, name="gallery"),
    path("runs/<uuid:run_id>/assign", corrections.assign, name="assign"),
    path("runs/<uuid:run_id>/merge", corrections.merge, name="merge"),
    path("runs/<uuid:run_id>/split", corrections.split, name="split"),
    path("clusters/<uuid:cluster_id>/describe", corrections.describe, name="describe"),
    path("corrections/<uuid:correction_id>/undo", corrections.step, {"undo": True}, name="undo"),
    path("corrections/<uuid:correction_id>/redo", corrections.step, {"undo": False}, name="redo"),
]
