// Enrolling the photos of a form: all that are marked as good, or none.
import { call, randomId } from "./api.js";

/** The values that a form with photos starts from. */
export const NO_PHOTOS = { photos: [], conflict: null, override: false };

const ABOUT_A_PERSON = ["ALREADY_ENROLLED", "BANNED", "PERSON_EXISTS"];

const sent = new WeakMap(); // the last request for a list of photos

/** The same request gets the same ID, so that it is safe to send again after a lost reply. */
function requestIdOf(photos, fields) {
  const content = JSON.stringify(fields);
  if (sent.get(photos)?.content !== content) sent.set(photos, { content, id: randomId() });
  return sent.get(photos).id;
}

/**
 * Tries the enrollment out first. If the server would refuse a photo or the person, nothing is
 * stored, and the form's `conflict` says which photos, why, and who is in the way.
 */
export async function enroll(fields, { values: { photos, override }, set }) {
  if (photos.some((each) => each.checking)) {
    throw new Error("A photo is still being checked. Wait for it, or remove it.");
  }
  if (photos.some((each) => each.unchecked)) {
    throw new Error("A photo could not be checked. Check it again, or remove it.");
  }
  const usable = photos.filter((each) => !each.fault);
  if (!usable.length) throw new Error("Add at least one good photo of their face.");
  const request = { ...fields, overrideGuards: override };
  request.requestId = requestIdOf(photos, request);
  request.photos = usable.map((each) => each.photo);

  const stop = ({ reason, otherPersonId }, marks) => {
    const personId = otherPersonId ?? (ABOUT_A_PERSON.includes(reason) && fields.personId);
    set({ conflict: { reason, personId, isByFace: Boolean(otherPersonId), marks } });
    throw new Error("Nothing was saved. See the note under the photos.");
  };
  const send = async (dryRun) => {
    const reply = await call("Enroll", { ...request, dryRun }).catch((error) => {
      const isAboutFaces = error.otherPersonId || error.reason === "NOT_THIS_PERSON";
      if (!isAboutFaces && !ABOUT_A_PERSON.includes(error.reason)) throw error;
      stop(error, Object.fromEntries(usable.map(({ id }) => [id, isAboutFaces && error.reason])));
    });
    return reply.enrollment;
  };
  const results = (await send(true)).photos;
  const refused = results.filter((each) => each.reason);
  if (refused.length) {
    const marks = Object.fromEntries(usable.map(({ id }, index) => [id, results[index].reason]));
    stop(refused.find((each) => each.otherPersonId) ?? refused[0], marks);
  }
  return send(false);
}
