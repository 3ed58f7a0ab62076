// Starts the page. The build joins these modules into one script, leaving out their imports, so
// no two modules may use the same top-level name.

import { ComparisonPage } from "./comparison.js";
import { runPage, showHeading } from "./controls.js";
import { byId } from "./dom.js";
import { ProfilePage } from "./profile-page.js";
import { loadProfile } from "./profile.js";
import { Store } from "./state.js";

function start() {
  const profile = loadProfile(byId("profile").textContent ?? "");
  const store = new Store(profile);
  showHeading(profile);
  const { comparison } = profile;
  runPage(
    store,
    comparison ? new ComparisonPage(profile, comparison, store) : new ProfilePage(profile, store),
  );
}

start();
