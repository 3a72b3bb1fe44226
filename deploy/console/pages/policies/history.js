// Fleet does not record what a version was restored from, so its contents have to tell.

export const ordinal = ({ version }) => Number(version.slice(1));

const contents = ({ name, org_id, tags, rules }) => JSON.stringify([name, org_id, tags, rules]);

/** The latest earlier version that `policy` repeats, in a `history` that is newest first. */
export const repeated = (policy, history) =>
  history.find((each) => ordinal(each) < ordinal(policy) && contents(each) === contents(policy));
