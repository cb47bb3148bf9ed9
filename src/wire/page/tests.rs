use super::*;

const LIST: List = List { pages_backwards: true, ..List::newest_first("number") };

fn paging(list: List, limit: i64, page: Option<&String>) -> ApiResult<Paging> {
    Paging::new(list, PageQuery { limit: Some(limit), page: page.cloned() }, None)
}

struct Read {
    items: Vec<i64>,
    next_page: Option<String>,
    prev_page: Option<String>,
}

fn page_of(paging: &Paging, keys: &[i64]) -> Page<i64> {
    paging.cut_short_list(keys.iter().map(|key| (*key, *key))).into_page(|key| Json::of(&key))
}

fn read(Page { data, next_page, prev_page, .. }: Page<i64>) -> Read {
    Read {
        items: data.iter().map(|item| item.text().parse().unwrap()).collect(),
        next_page: next_page.flatten(),
        prev_page,
    }
}

fn cut(list: List, keys: &[i64], page: Option<&String>) -> Read {
    read(page_of(&paging(list, 2, page).unwrap(), keys))
}

#[test]
fn a_page_that_is_cut_short_for_its_size_loses_no_item_in_either_direction() {
    let keys = [1, 2, 3, 4, 5, 6, 7];
    let small =
        |page: Option<&String>| read(page_of(&Paging { max_bytes: 2, ..paging(LIST, 5, page).unwrap() }, &keys));
    let second = small(small(None).next_page.as_ref());
    let third = small(second.next_page.as_ref());
    let back = small(third.prev_page.as_ref());

    assert_eq!((second.items, third.items, &back.items), (vec![5, 4], vec![3, 2], &vec![5, 4]));
    assert_eq!(small(back.prev_page.as_ref()).items, [7, 6]);
}

fn all_pages(list: List, keys: &[i64]) -> Vec<Vec<i64>> {
    let mut pages = vec![cut(list, keys, None)];
    while let Some(next) = &pages[pages.len() - 1].next_page {
        pages.push(cut(list, keys, Some(next)));
    }
    pages.into_iter().map(|page| page.items).collect()
}

#[test]
fn cursors_lead_through_every_item_once_in_either_order() {
    assert_eq!(all_pages(LIST, &[1, 2, 3, 5, 8]), [vec![8, 5], vec![3, 2], vec![1]]);
    assert_eq!(all_pages(LIST.ordered(Some(Order::Asc)), &[1, 2, 3, 5]), [[1, 2], [3, 5]]);
    assert_eq!(all_pages(LIST, &[]), [[0; 0]]);
}

#[test]
fn prev_page_leads_back_and_ends_at_the_first_page() {
    let keys = [1, 2, 3, 4, 5];
    let first = cut(LIST, &keys, None);
    let second = cut(LIST, &keys, first.next_page.as_ref());
    let back = cut(LIST, &keys, second.prev_page.as_ref());
    assert_eq!((back.items, back.next_page, back.prev_page), (first.items, first.next_page.clone(), None));
    assert_eq!(cut(List::newest_first("number"), &keys, first.next_page.as_ref()).prev_page, None);
}

#[test]
fn a_cursor_outlives_its_item_and_ignores_new_ones() {
    let first = cut(LIST, &[1, 2, 3, 4], None);
    assert_eq!(cut(LIST, &[1, 2, 4, 9], first.next_page.as_ref()).items, [2, 1]);
}

#[test]
fn the_last_page_has_a_null_cursor_or_none_as_its_list_does() {
    let last_page = |list| Json::of(&page_of(&paging(list, 2, None).unwrap(), &[1])).text().to_owned();
    assert_eq!(last_page(LIST), r#"{"data":[1]}"#);
    assert_eq!(last_page(List { omits_last_cursor: false, ..LIST }), r#"{"data":[1],"next_page":null}"#);
}

#[test]
fn the_page_size_setting_caps_a_limit_which_is_then_not_the_clients_choice() {
    let capped = Paging::new(LIST, PageQuery { limit: Some(3), page: None }, Some(1)).unwrap();
    assert_eq!(capped.cut_short_list([(1, 1), (2, 2)].into_iter()).items, [2]);
    assert!(!capped.limit_was_chosen && paging(LIST, 3, None).unwrap().limit_was_chosen);
}

#[test]
fn refuses_a_bad_limit_and_a_cursor_of_another_list_or_order() {
    let cursor = cut(LIST, &[1, 2, 3], None).next_page;
    let refusal = |list, limit, page: Option<&String>| paging(list, limit, page).err().unwrap().to_string();
    assert!(refusal(LIST, 0, None).starts_with("limit: ") && refusal(LIST, 101, None).starts_with("limit: "));
    assert_eq!(refusal(LIST, 1, Some(&"page_e30".into())), "invalid page cursor");
    assert_eq!(refusal(List::newest_first("other"), 1, cursor.as_ref()), "page token is not valid for this endpoint");
    assert_eq!(refusal(List::oldest_first("number"), 1, cursor.as_ref()), "page token order does not match request");
}

#[test]
fn time_filters_keep_or_drop_their_bounds() {
    let kept = |filter: TimeFilter| (1..=5).filter(|time| filter.keeps(Timestamp(*time))).collect::<Vec<_>>();
    let (two, four) = (Some(Timestamp(2)), Some(Timestamp(4)));
    assert_eq!(kept(TimeFilter { since: two, until: four, ..TimeFilter::default() }), [2, 3, 4]);
    assert_eq!(kept(TimeFilter { after: two, since: two, before: four, until: four }), [3]);
}
