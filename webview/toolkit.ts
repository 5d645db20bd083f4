// The toolkit's makers have retired it. Only this file imports it, so a successor replaces it here.
export { VSCodeButton as Button } from '@vscode/webview-ui-toolkit/react';
