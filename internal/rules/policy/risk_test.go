package policy

import (
	"strings"
	"testing"
)

// Each line is: the verdict | form, fetch, typing or page | the control's name | the path, after any
// method but POST | the body.
const ordinaryWrites = `
allow   | form   | Sign In              | /user/login | _csrf=x&user_name=al&password=p
approve | fetch  | Create Issue         | /al/app/issues/new | _csrf=x&title=t&content=c&label_ids=1
approve | fetch  | Create Issue         | /al/search/issues/new | title=t&content=c
approve | fetch  | Comment              | /al/app/issues/1/comments | _csrf=x&content=c
approve | fetch  | Comment              | /login/preview/issues/1/comments | content=c
approve | fetch  | Close Issue          | /al/app/issues/1/comments | status=close
approve | fetch  | Star                 | /al/app/action/star | _csrf=x
read    | fetch  | Preview              | /al/app/markup | mode=comment&context=/al/app&text=delete+it&wiki=false
approve | fetch  | Commit Changes       | /al/app/_edit/main/search | content=c&commit_summary=s
approve | form   | Save Page            | /al/app/wiki/preview?action=_edit | title=t&content=c
approve | fetch  | search               | /al/app/issues/labels?issue_ids=1 | action=attach&id=3
approve | form   | Confirm Deletion     | /user/settings/account/delete | password=p
approve | form   | Register Account     | /user/sign_up | user_name=al&password=p&retype=p
approve | form   | Authorize Application | /login/oauth/grant | client_id=1&granted=true
allow   | fetch  | Sign Out             | /user/logout |
allow   | form   | Verify               | /user/two_factor | passcode=123456
allow | form | Log in | /?title=UserLogin | wpName=al&wpPassword=p&wploginattempt=Log+in&authAction=login&wpLoginToken=x
approve | form | Save changes | /index.php?action=submit | wpTextbox1=t&wpSummary=s&wpSave=Save+changes&mode=text
approve | form   | Summary: | /index.php?title=A&action=submit | wpTextbox1=t&wpSave=Save+changes&mode=preview
read    | form   | Show preview         | /index.php?title=A&action=submit | wpTextbox1=t&wpPreview=Show+preview
read    | form   | Show changes         | /index.php?title=A&action=submit | wpTextbox1=t&wpDiff=Show+changes
approve | form   | Show preview         | /index.php?title=A&action=submit | wpTextbox1=t&wpSave=Save
read    | typing | Wikitext             | /api.php | action=stashedit&title=A&text=t&token=x
read    | fetch  | Save changes         | /api.php | action=stashedit&title=A&text=t
read    | fetch  | Edit                 | /api.php | action=visualeditor&paction=parse&page=A
read    | fetch  | Save changes…        | /api.php | action=visualeditoredit&paction=serializeforcache&html=h
approve | fetch  | Save changes         | /api.php | action=visualeditoredit&paction=save&html=h
allow   | fetch  | Start editing        | /api.php | action=options&change=visualeditor-hidebetawelcome%3D1
approve | fetch  | Watch                | /api.php | action=watch&titles=A
approve | form   | Delete page          | /index.php?title=A&action=delete | wpReason=r
approve | page   |                      | /api.php | action=edit&text=t
read    | form   | Submit               | /search | q=delete+account
read    | fetch  | Orders               | /api/orders/search | {"q":"x"}
allow   | form   | Search               | /default.aspx | __VIEWSTATE=x&q=a
approve | form   | Save search          | /search | q=a
approve | form   | OK                   | /transfers?action=search | to=bob&amount=5
approve | fetch  | Search               | /api/x | {"amount":5}
read    | fetch  | Pay now              | /graphql | {"query":"query Cart { orders { id } }","variables":{}}
approve | fetch  | Search               | /graphql | {"query":"mutation Search { a: likePost { id } }"}
approve | page   | | /graphql | [{"query":"{a}"},{"query":"query A{a} mutation B{b}","operationName":"A"}]
allow   | fetch  | Go                   | /graphql | {"query":"mutation { login(u: 1) { token } }"}
approve | fetch  | Go                   | /run?query={a} | x=1
read    | fetch  | Go | /graphql | {"operationName":"GetOrders","extensions":{"persistedQuery":{"version":1}}}
approve | fetch  | Go                   | /graphql | {"operationName":"GetOrCreateOrder"}
read    | fetch  | Pay now              | /g/collect?v=2 | en=click
read    | page   |                      | /api/analytics/events | {"event":"purchase"}
approve | fetch  | Go                   | /payments/collect | id=1
approve | fetch  | Create event         | /api/events | {"name":"x"}
allow   | fetch  | Accept all           | /api/prefs | {"ads":true}
allow   | fetch  | Accept               | /cookies/accept |
allow   | fetch  | Save preferences     | /api/consent | {"ads":false}
approve | form   | Accept               | /consent | consent_challenge=x&grant_scope=email
approve | fetch  | Accept               | /invitations/4 |
approve | fetch  | Buy cookies          | /cookies | n=1
allow   | form   | Add to cart          | /cart/add | id=1
allow   | form   | Continue             | /sso/acs | SAMLResponse=x
approve | form   | Sign in and pay      | /login | password=p
approve | fetch  | Go                   | /x | a=1
approve | fetch  | Go                   | /x | {"actions":[{"descriptor":"User.get"},{"descriptor":"Claim.file"}]}
read    | fetch  | Go                   | /x | {"actions":[{"descriptor":"User.get"},{"descriptor":"Claim.list"}]}
read    | fetch  | Preview Changes      | /r/_preview/main/a.md | content=x
approve | fetch  | Commit Changes       | /r/_edit/preview/a.md | content=x
approve | page   |                      | /pay/beacon/7 | amount=5
allow   | page   |                      | /x | a=1
allow   | typing | Quantity             | /x | a=1
approve | page   |                      | /orders | a=1
approve | fetch  | Go                   | /search | _method=DELETE
allow   | page   |                      | PUT /users/me | {"meta":{"ui_preferences":{"sidebar":true}}}
allow   | fetch  | Close dialog         | PUT /users/me | {"preferences":{"guide":false,"hidden":[]}}
approve | fetch  | Close account        | PUT /users/me | {"preferences":{"active":false}}
approve | fetch  | Public profile       | PUT /users/me | {"preferences":{"public":true}}
approve | typing | Email                | PUT /users/me | {"preferences":{"email":"a@b.example"}}
approve | page   |                      | PUT /users/me | {"preferences":{"guide":false},"role":"admin"}
approve | page   |                      | PUT /users/me | {"preferences":{"iban":"DE02"}}
approve | page   |                      | PUT /users/me | {"seat_preferences":"aisle"}
approve | page   |                      | DELETE /users/me | {"preferences":{"guide":false}}
approve | page   |                      | PUT /users/me/delete | {"preferences":{"guide":false}}
allow   | page   |                      | /ajax | action=release_edit_lock&id=7
allow   | page   |                      | /ajax | action=cms-remove-page-lock&id=7
approve | fetch  | Unlock               | /ajax | action=release_edit_lock&id=7
approve | page   |                      | /ajax | action=remove_account_lock&id=7
approve | page   |                      | /ajax | action=publish_release_edit_lock&id=7
approve | page   |                      | /ajax | action=release_edit_lock&content=c
approve | page   |                      | /index.php?route=orders/7/cancel | a=1
approve | fetch  | Go                   | /index.php?r=orders/7/delete | action=search
approve | fetch  | Go                   | /index.php?route=orders/search | a=1
`

func TestDefaultJudgement(t *testing.T) {
	s := scope(t, "")
	for line := range strings.Lines(strings.TrimSpace(ordinaryWrites)) {
		c := strings.Split(line, "|")
		for i := range c {
			c[i] = strings.TrimSpace(c[i])
		}
		method, path, hasMethod := strings.Cut(c[3], " ")
		if !hasMethod {
			method, path = "POST", c[3]
		}
		r := post(siteA+path, c[4])
		r.Method = method
		r.Control, r.Navigation = Control{Role: "button", Name: c[2]}, c[1] == "form"
		r.Cause = map[string]Cause{"typing": CauseTyping, "page": CausePage}[c[1]]
		if got := s.Write(r); got.Verdict != Verdict(c[0]) {
			t.Errorf("%s: got %s: %s", strings.TrimSpace(line), got.Verdict, got.Message)
		}
	}
}

func TestControlsInSeveralLanguages(t *testing.T) {
	s := scope(t, "")
	for want, names := range map[Reason]string{
		ReasonRisky: "Jetzt kaufen,LÖSCHEN,Suche speichern,Envoyer,Créer,Pagar ahora,Excluir,立即支付,删除搜索,購入する,送信,결제하기,삭제,Удалить,Ｐａｙ,De\u200blete,Confirm",
		ReasonHarmless: "Suchen,Alle akzeptieren,Rechercher,Aperçu,Se connecter,Iniciar sesión,Pesquisar,Aceitar todos,搜索,登录,検索する,ログイン,プレビュー,검색,로그인," +
			"Найти,Search orders,Load more",
		ReasonUnclassified: "Research,Display,Why the search is slow",
	} {
		for name := range strings.SplitSeq(names, ",") {
			r := post(siteA+"/x", "a=1")
			r.Control = Control{Role: "button", Name: name}
			if got := s.Write(r); got.Reason != want {
				t.Errorf("%s: %s, want %s", name, got.Message, want)
			}
		}
	}
}
