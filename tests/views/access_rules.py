"""Who may use each address. A role's rule lets in the roles above it too, and hides the address from strangers."""

_TABLE = {
    "anyone": """
        ANY /healthz
        GET,POST,PUT /sign-in
        POST /sign-out
        GET,POST /sign-up
        GET,POST /welcome/ID
        GET,POST /join/ID
        GET,POST /password/forgot
        ANY /password/set/ID/ID
        GET /api/v1/docs
        GET /api/v1/openapi.json
    """,
    "nobody": """
        ANY /api/v1/
    """,
    "account": """
        GET /
        POST /projects
        GET /account
        POST /account/email
        POST /account/email/confirm
        POST /account/password
        POST /account/tokens
        GET /notices
        POST /notices/read
        GET,POST /api/v1/projects
        GET /api/v1/tokens
        GET /api/v1/usage
        GET /api/v1/notices
        POST /api/v1/notices/read
    """,
    # One person's own things, which the matrix makes for the owner.
    "self": """
        POST /account/tokens/ID/revoke
        DELETE /api/v1/tokens/ID
    """,
    "viewer": """
        GET /projects/ID/team
        GET /projects/ID/manage
        GET /datasets/ID
        GET /datasets/ID/manage
        GET /datasets/ID/routes
        GET /datasets/ID/geography
        GET /datasets/ID/report
        GET /datasets/ID/thumbnail
        GET /datasets/ID/results
        GET /datasets/ID/schedules
        GET /datasets/ID/files
        GET /datasets/ID/files/recent
        GET /uploads/ID
        GET /uploads/ID/set-aside
        GET /datasets/ID/preview
        GET /datasets/ID/preview/routes
        GET /datasets/ID/preview/trips
        GET /uploads/ID/preview
        GET /uploads/ID/preview/routes
        GET /uploads/ID/preview/trips
        GET /runs/ID/manage
        GET /runs/ID/routes
        GET /runs/ID/export
        GET /runs/ID/panel
        GET /runs/ID/highlight
        GET /runs/ID/plot
        GET /runs/ID/gallery
        GET /runs/ID/cards
        GET /runs/ID/search
        GET /runs/ID/timeline
        GET /runs/ID/movements
        GET /api/v1/projects/ID
        GET /api/v1/projects/ID/datasets
        GET /api/v1/projects/ID/members
        GET /api/v1/projects/ID/history
        GET /api/v1/datasets/ID
        GET /api/v1/datasets/ID/uploads
        GET /api/v1/datasets/ID/import-settings
        GET /api/v1/datasets/ID/runs
        GET /api/v1/datasets/ID/jobs
        GET /api/v1/uploads/ID
        GET /api/v1/uploads/ID/set-aside
        GET /api/v1/runs/ID
        GET /api/v1/runs/ID/clusters
        GET /api/v1/runs/ID/tracks
        GET /api/v1/runs/ID/corrections
        GET /api/v1/runs/ID/export
        GET /api/v1/runs/ID/summary
        GET /api/v1/runs/ID/origin-destination
        GET /api/v1/runs/ID/crossings
        GET /api/v1/runs/ID/periods
        GET /api/v1/runs/ID/events
        GET /api/v1/datasets/ID/display
        GET /api/v1/datasets/ID/areas
        GET /api/v1/datasets/ID/places
        GET /api/v1/clusters/ID
        GET /api/v1/corrections/ID
        GET /api/v1/jobs/ID
        GET /api/v1/datasets/ID/series
        GET /api/v1/series/ID/trend
        GET /api/v1/runs/ID/changes
        GET /api/v1/datasets/ID/schedules
        GET /api/v1/schedules/ID
    """,
    "editor": """
        POST /projects/ID/rename
        POST /projects/ID/uploads
        POST /datasets/ID/rename
        POST /datasets/ID/delete
        POST /datasets/ID/uploads
        POST /datasets/ID/clean
        POST /datasets/ID/runs
        POST /datasets/ID/preview/import
        POST /datasets/ID/preview/discard
        POST /uploads/ID/rename
        POST /uploads/ID/remove
        POST /uploads/ID/preview/import
        POST /runs/ID/rename
        POST /runs/ID/delete
        POST /runs/ID/regroup
        POST /runs/ID/place
        POST /runs/ID/assign
        POST /runs/ID/merge
        POST /runs/ID/split
        POST /runs/ID/approve-ticked
        POST /runs/ID/merge-ticked
        POST /clusters/ID/describe
        POST /clusters/ID/annotate
        POST /datasets/ID/display
        POST /datasets/ID/areas
        POST /areas/ID/delete
        POST /places/ID/rename
        POST /events/ID/judge
        POST /corrections/ID/undo
        POST /corrections/ID/redo
        POST /jobs/ID/cancel
        POST /jobs/ID/retry
        POST /runs/ID/pin
        POST /runs/ID/unpin
        POST /datasets/ID/schedules/add
        POST /schedules/ID/edit
        POST /schedules/ID/run
        POST /schedules/ID/pause
        POST /schedules/ID/resume
        POST /schedules/ID/delete
        PATCH /api/v1/projects/ID
        POST /api/v1/projects/ID/datasets
        PATCH,DELETE /api/v1/datasets/ID
        POST /api/v1/datasets/ID/uploads
        POST /api/v1/datasets/ID/clean
        POST /api/v1/datasets/ID/runs
        PATCH,DELETE /api/v1/uploads/ID
        POST /api/v1/uploads/ID/import
        PATCH,DELETE /api/v1/runs/ID
        POST /api/v1/runs/ID/regroup
        POST /api/v1/runs/ID/place
        POST /api/v1/runs/ID/move
        POST /api/v1/runs/ID/mark
        POST /api/v1/runs/ID/merge
        POST /api/v1/runs/ID/split
        PATCH /api/v1/clusters/ID
        PATCH /api/v1/datasets/ID/display
        POST /api/v1/datasets/ID/areas
        DELETE /api/v1/areas/ID
        PATCH /api/v1/places/ID
        PATCH /api/v1/events/ID
        POST /api/v1/corrections/ID/undo
        POST /api/v1/corrections/ID/redo
        POST /api/v1/jobs/ID/cancel
        POST /api/v1/jobs/ID/retry
        POST /api/v1/runs/ID/afresh
        POST /api/v1/runs/ID/pin
        POST /api/v1/runs/ID/unpin
        POST /api/v1/datasets/ID/schedules
        PATCH,DELETE /api/v1/schedules/ID
        POST /api/v1/schedules/ID/run
        POST /api/v1/schedules/ID/pause
        POST /api/v1/schedules/ID/resume
    """,
    "owner": """
        POST /projects/ID/delete
        POST /projects/ID/invite
        POST /invitations/ID/withdraw
        POST /members/ID/role
        POST /members/ID/remove
        DELETE /api/v1/projects/ID
        GET,POST /api/v1/projects/ID/invitations
        DELETE /api/v1/invitations/ID
        PATCH,DELETE /api/v1/members/ID
    """,
}

RULES = {
    (method, address): rule
    for rule, lines in _TABLE.items()
    for methods, address in map(str.split, lines.strip().splitlines())
    for method in methods.split(",")
}
SOCKETS = {"/datasets/ID/progress": "viewer"}
