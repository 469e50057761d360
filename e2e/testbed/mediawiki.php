
# Appended to the settings that the installer writes.
$wgServer = getenv( 'WIKI_ORIGIN' );
$wgCacheDirectory = __DIR__ . '/cache';
$wgLocalisationCacheConf = [ 'store' => 'array', 'storeClass' => false, 'storeDirectory' => false ] + $wgLocalisationCacheConf;
$wgDBerrorLog = __DIR__ . '/server.log';
$wgDebugLogGroups = [ 'exception' => $wgDBerrorLog, 'fatal' => $wgDBerrorLog ];
$wgShowExceptionDetails = true;
$wgPingback = false;
$wgEnableEmail = false;
$wgRateLimits = [];
$wgPasswordAttemptThrottle = [];

wfLoadExtension( 'VisualEditor' );
$wgVisualEditorShowBetaWelcome = false;
$wgDefaultUserOptions['visualeditor-hideusered'] = 1;
