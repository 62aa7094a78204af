import { newTab } from "../console/tab.ts";
import { PASSWORD } from "../harness/estate.ts";
import { ESTATE_URL } from "../harness/network.ts";

export async function signIn({ email }, tab = newTab(ESTATE_URL)) {
  await tab.submit("/sign-in", { email, password: PASSWORD });
  return tab;
}
