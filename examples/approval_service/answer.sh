# Answers one waiting call in place of a person. Give it to agents-mock as --answer.
if [ "$AGENTS_MOCK_ANSWER" = allow ]; then allow=true; else allow=false; fi
curl -sf --json "{\"allow\": $allow}" "127.0.0.1:${PORT:-8000}/approvals/$AGENTS_MOCK_CALL_ID"
