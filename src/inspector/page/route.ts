// What is open is in the URL's fragment, so that Back and links work.

import { useEffect, useState } from "preact/hooks";

/** The link to the page with nothing open. */
export const LIST = "#list";

function pathInURL(): string {
  return location.hash === LIST ? "" : (/^#(\w+(?:\/\w+)?)$/.exec(location.hash)?.[1] ?? "");
}

/** Empty if nothing is open. */
export function usePath(): string {
  const [path, setPath] = useState(pathInURL);
  useEffect(() => {
    const follow = (): void => setPath(pathInURL());
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  return path;
}
