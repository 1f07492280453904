/* What the files behind run.h share. */
#pragma once

#include "cli/session/run.h"
#include "cli/session/terminal.h"

struct session_run {
	struct session *session;
	struct controller *control;
	struct run_settings settings;
	VEC(struct run_observer) observers;
	VEC(char *) environment; /* ends with null; empty until it is asked for */
	struct terminal terminal;
	char *position_file;
	unsigned position_line;

	bool launching, pumping;
	bool has_execed;
	char *first_program; /* what was named before an exec; may be null */
};

/* Makes it on first use. */
struct session_run *run_of(struct session *session);
/* Where the user is looking. It is valid until the session changes. */
struct viewpoint run_viewpoint(struct session *session);
