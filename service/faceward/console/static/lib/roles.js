// What to show to each role. The server enforces all of this by itself.

export function permissionsOf(key, collection) {
  const admin = key.role === "ROLE_ADMIN";
  const officer = admin || key.role === "ROLE_OFFICER";
  const enroller = admin || key.role === "ROLE_ENROLLER";
  return {
    readPeople: officer || enroller,
    readEvents: officer,
    ban: officer,
    edit: enroller,
    addPhotos: enroller && collection?.space !== "vector",
    seeFaces: admin,
    erase: admin,
    manageCollections: admin,
    manageKeys: admin && !key.collections?.length,
  };
}
