// The API's decisions and reasons in plain words.

export const REASONS = {
  NOT_LIVE: "A photo or a screen, not a live face",
  BANNED: "A banned person",
  SUSPENDED: "They are suspended",
  NOT_YET_VALID: "Their access has not started yet",
  EXPIRED: "Their access has ended",
  NOT_IN_GROUP: "They are in none of this door's groups",
  OUTSIDE_HOURS: "Outside the door's hours",
  DOOR_CLOSED: "The door is closed",
  NOT_DELIVERED: "The match may not have reached the lock",
  REPEATED_MATCH: "They were matched a moment before, so the lock was not told again",
  NO_BADGE: "They have no badge to give the door's controller",
  BADGE_DOES_NOT_FIT: "Their badge does not fit the controller's card format",
  NO_COLOUR: "The picture has no colour, so it cannot be checked for liveness",
  VIEW_CHANGED: "The camera no longer shows the door's usual view",
  DATA_DAMAGED: "Their stored data is damaged",
  NEAR_MISS: "Similar, but not enough to be sure",
  SEVERAL_PEOPLE: "Two different faces in one visit",
  SEVERAL_FACES: "Several faces in the picture",
  NO_FACE: "No face in the picture",
  FACE_TOO_SMALL: "Too far from the camera",
  FACE_TOO_CLOSE: "Too close to the camera",
  FACE_TURNED: "Not facing the camera",
  BLURRED: "The picture is blurred",
  TOO_DARK: "The picture is too dark",
  TOO_BRIGHT: "The picture is too bright",
  POOR_QUALITY: "The picture is too poor",
  FLAT_PICTURE: "The picture is blank",
  DAMAGED_PICTURE: "The picture arrived damaged",
  PERSON_NOT_FOUND: "Nobody has the ID or badge that was claimed",
  TOO_LITTLE_EVIDENCE: "Too few people are enrolled to tell strangers apart",
};

export const DECISIONS = {
  DECISION_MATCH: { label: "Matched", tone: "good", why: "" },
  DECISION_NO_MATCH: { label: "Refused", tone: "plain", why: "Not recognised" },
  DECISION_AMBIGUOUS: { label: "Unsure", tone: "warn", why: "Two people are too alike" },
  DECISION_UNUSABLE: { label: "Bad picture", tone: "warn", why: "" },
};

export const ATTACKS = ["NOT_LIVE", "SEVERAL_PEOPLE"];

// Reasons that say more than their decision does.
const OWN_LABELS = {
  ...Object.fromEntries(ATTACKS.map((reason) => [reason, { label: "Attack", tone: "bad" }])),
  BANNED: { label: "Banned", tone: "bad" },
  VIEW_CHANGED: { label: "View changed", tone: "bad" },
  NOT_DELIVERED: { label: "Not confirmed", tone: "warn" },
  REPEATED_MATCH: { label: "Repeat", tone: "plain" },
  NO_BADGE: { label: "Not opened", tone: "warn" },
  BADGE_DOES_NOT_FIT: { label: "Not opened", tone: "warn" },
};

export const METHODS = {
  METHOD_ID_AND_FACE: "ID and face",
  METHOD_BADGE_AND_FACE: "Badge and face",
};

/** For where an event stands beside a person whose face it may not show. */
export function claimInWords({ onlyClaimed, method }) {
  const what = method === "METHOD_BADGE_AND_FACE" ? "badge" : "ID";
  return onlyClaimed && `Their ${what} was only claimed: the face did not prove that it was them.`;
}

export const reasonInWords = (reason) =>
  REASONS[reason] ?? reason[0] + reason.slice(1).toLowerCase().replaceAll("_", " ");

export function describe(event) {
  const decision = DECISIONS[event.decision];
  const why = event.reason ? reasonInWords(event.reason) : decision.why;
  return { ...decision, ...OWN_LABELS[event.reason], why };
}
