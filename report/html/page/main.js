// Starts the page. The build joins these modules into one script, leaving out their imports, so
// each import takes one line and no two modules may use the same top-level name.

import { ComparisonPage } from "./comparison.js";
import { showHeading } from "./controls.js";
import { byId } from "./dom.js";
import { ProfilePage } from "./profile-page.js";
import { loadProfile } from "./profile.js";

function start() {
  const profile = loadProfile(byId("profile").textContent ?? "");
  showHeading(profile);
  const { comparison } = profile;
  (comparison ? new ComparisonPage(profile, comparison) : new ProfilePage(profile)).show();
}

start();
