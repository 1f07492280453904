/* Making the selected frame return at once. */
#pragma once

#include "cli/session/session.h"

/* `expression` gives its result, and may be null or "". The caller becomes the selected frame. */
[[nodiscard]] struct error *session_return(struct session *session, const char *expression);
