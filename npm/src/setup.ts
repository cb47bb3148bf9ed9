// The set-up entry: it points the SDKs at the mock before the application is imported.

import { setUpAgentsMock } from "./hooks.js";

setUpAgentsMock();
